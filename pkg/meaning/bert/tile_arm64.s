#include "textflag.h"

// CLEAR sets a row's four sums to zero.
#define CLEAR(a, b, c, d) \
	VEOR a.B16, a.B16, a.B16; \
	VEOR b.B16, b.B16, b.B16; \
	VEOR c.B16, c.B16, c.B16; \
	VEOR d.B16, d.B16, d.B16

// ROW adds the next factor of a row of the input, times the panel's row in V16 to V19, to that row's sums.
#define ROW(input, a, b, c, d) \
	VLD1R.P 4(input), [V20.S4]; \
	VFMLA   V16.S4, V20.S4, a.S4; \
	VFMLA   V17.S4, V20.S4, b.S4; \
	VFMLA   V18.S4, V20.S4, c.S4; \
	VFMLA   V19.S4, V20.S4, d.S4

// STORE writes a row's sums to the output, and moves on to its next row.
#define STORE(a, b, c, d) \
	VST1 [a.S4, b.S4, c.S4, d.S4], (R0); \
	ADD  R1<<2, R0

// func multiplyTileNEON(out *float32, outStep int, in *float32, inStep int, panel *float32, depth int)
TEXT ·multiplyTileNEON(SB), NOSPLIT, $0-48
	MOVD out+0(FP), R0
	MOVD outStep+8(FP), R1
	MOVD in+16(FP), R2
	MOVD inStep+24(FP), R3
	MOVD panel+32(FP), R4
	MOVD depth+40(FP), R5
	ADD  R3<<2, R2, R6 // R2, R6, R7 and R8 are in the four rows of the input.
	ADD  R3<<2, R6, R7
	ADD  R3<<2, R7, R8
	CLEAR(V0, V1, V2, V3)
	CLEAR(V4, V5, V6, V7)
	CLEAR(V8, V9, V10, V11)
	CLEAR(V12, V13, V14, V15)

next:
	VLD1.P 64(R4), [V16.S4, V17.S4, V18.S4, V19.S4]
	ROW(R2, V0, V1, V2, V3)
	ROW(R6, V4, V5, V6, V7)
	ROW(R7, V8, V9, V10, V11)
	ROW(R8, V12, V13, V14, V15)
	SUBS $1, R5
	BNE  next

	STORE(V0, V1, V2, V3)
	STORE(V4, V5, V6, V7)
	STORE(V8, V9, V10, V11)
	STORE(V12, V13, V14, V15)
	RET
