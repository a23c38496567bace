replicaCount: 1
history: {enabled: false}
pdb: {enabled: false}
automaticReload: {enabled: false}
config:
  pinot.router.strict: false
  pinot.router.maxStaleness: null
