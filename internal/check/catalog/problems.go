package catalog

// Unusable begins the problem of a scenario that ended early because a check left its database unhealthy.
// The gate knows such evidence by these words.
const Unusable = "the scenario could not go on, since the database did not become healthy"
