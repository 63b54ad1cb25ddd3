package evidence

// The kinds of database that Assay can judge. Where none is named, it is MongoDB.
const (
	EngineMongoDB  = "mongodb"
	EnginePostgres = "postgres"
)

// Engines returns the name of every engine.
func Engines() []string { return []string{EngineMongoDB, EnginePostgres} }
