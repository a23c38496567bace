package history

// Journal records routing changes.
type Journal struct{}

// Wake says that a table, or with an empty name the cluster, has changed. It never blocks. A nil Journal ignores it.
func (j *Journal) Wake(string) {}
