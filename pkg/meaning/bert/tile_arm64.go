package bert

// multiplyTile is multiplyTilePlainly, with the vector instructions that every arm64 processor has.
func multiplyTile(out []float32, outStep int, in []float32, inStep int, panel []float32) {
	multiplyTileNEON(&out[0], outStep, &in[0], inStep, &panel[0], len(panel)/tileColumns)
}

//go:noescape
func multiplyTileNEON(out *float32, outStep int, in *float32, inStep int, panel *float32, depth int)
