package bert

// The kernel multiplies tileRows rows by tileColumns columns at a time, which is what fits in a processor's registers.
const (
	tileRows    = 4
	tileColumns = 16
)

// A matrix is the right side of a product, stored in panels of tileColumns columns so that the kernel reads it in
// order. Columns past the last are zero.
type matrix struct {
	panels []float32
	// depth is its number of rows. columns is a multiple of tileColumns.
	depth, columns int
}

func roundUp(n, step int) int { return (n + step - 1) / step * step }

// pack makes m the matrix whose element in row k and column n is source[k*rowStep+n*columnStep].
func (m *matrix) pack(source []float32, depth, columns, rowStep, columnStep int) {
	m.depth, m.columns = depth, roundUp(columns, tileColumns)
	m.panels = append(m.panels[:0], make([]float32, depth*m.columns)...)
	for n := range columns {
		panel := m.panels[n/tileColumns*tileColumns*depth+n%tileColumns:]
		for k := range depth {
			panel[k*tileColumns] = source[k*rowStep+n*columnStep]
		}
	}
}

// multiply sets out to in times m. Both have so many rows, which must be a multiple of tileRows, and their rows start
// inStep and outStep apart.
func (m *matrix) multiply(out []float32, outStep int, in []float32, inStep, rows int) {
	// The kernel checks no bounds, so its furthest reach is checked here.
	_, _ = in[(rows-1)*inStep+m.depth-1], out[(rows-1)*outStep+m.columns-1]
	for column := 0; column < m.columns; column += tileColumns {
		panel := m.panels[column*m.depth : (column+tileColumns)*m.depth]
		for row := 0; row < rows; row += tileRows {
			multiplyTile(out[row*outStep+column:], outStep, in[row*inStep:], inStep, panel)
		}
	}
}

// multiplyTilePlainly sets a tile of out to tileRows rows of in times a panel, with no vector instructions.
func multiplyTilePlainly(out []float32, outStep int, in []float32, inStep int, panel []float32) {
	for row := range tileRows {
		var sums [tileColumns]float32
		for k, factor := range in[row*inStep:][:len(panel)/tileColumns] {
			for n, weight := range (*[tileColumns]float32)(panel[k*tileColumns:]) {
				sums[n] += factor * weight
			}
		}
		copy(out[row*outStep:], sums[:])
	}
}
