package serde

// fieldList holds a record's simple fields until the whole record has proved good.
type fieldList struct {
	text []byte // keys and values, one after the other
	ends []int  // of each of them
}

func (l *fieldList) add(key, value []byte) {
	l.text = append(append(l.text, key...), value...)
	l.ends = append(l.ends, len(l.text)-len(value), len(l.text))
}

// simpleFields calls each for the simple fields of a good record, and allocates nothing for a usual one.
func (p *parser) simpleFields(data []byte, limits Limits, each func(key, value []byte)) error {
	list, sawNull := &p.fields, false
	defer func() { list.text, list.ends = reusable(list.text), reusable(list.ends) }()
	p.start(data, limits)
	err := p.record(func(f field) bool {
		if f != simpleFields {
			return false
		}
		list.text, list.ends = list.text[:0], list.ends[:0]
		for ok := p.open('{'); ok && p.member(); {
			value, present := p.scalar()
			list.add(p.key, value)
			sawNull = sawNull || !present
		}
		return true
	})
	if err != nil {
		return err
	}
	if sawNull { // it takes back any earlier value of its key, which needs a map
		r, err := p.decode(data, limits)
		if err != nil {
			return err
		}
		for key, value := range r.Simple {
			each([]byte(key), []byte(value))
		}
		return nil
	}
	for i, start := 0, 0; i < len(list.ends); i += 2 {
		middle, end := list.ends[i], list.ends[i+1]
		each(list.text[start:middle:middle], list.text[middle:end:end])
		start = end
	}
	return nil
}
