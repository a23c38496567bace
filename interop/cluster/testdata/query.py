"""Runs one query with pinotdb and prints its rows as JSON: query.py HOST PORT SQL."""

import json
import sys

import pinotdb

host, port, sql = sys.argv[1:]
cursor = pinotdb.connect(host=host, port=int(port), path="/query/sql", timeout=60).cursor()
cursor.execute(sql)
json.dump(cursor.fetchall(), sys.stdout)
