package tablerow

// SnakeCase returns the name of the column that a field without a tag makes.
func SnakeCase(field string) string { return snakeCase(field) }
