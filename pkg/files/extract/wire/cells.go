package wire

// ColumnName returns the letters of a sheet's column, which counts from 1.
func ColumnName(column int) string {
	const letters = 26
	name := ""
	for ; column > 0; column = (column - 1) / letters {
		name = string(rune('A'+(column-1)%letters)) + name
	}
	return name
}
