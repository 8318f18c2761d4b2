#include "textflag.h"

// ROW adds one factor of a row of the input, times the panel's row in Y8 and Y9, to that row's two sums.
#define ROW(factor, left, right) \
	VBROADCASTSS factor, Y10; \
	VFMADD231PS  Y8, Y10, left; \
	VFMADD231PS  Y9, Y10, right

// STORE writes a row's sums to the output, and moves on to its next row.
#define STORE(left, right) \
	VMOVUPS left, (DI); \
	VMOVUPS right, 32(DI); \
	LEAQ    (DI)(R8*4), DI

// func multiplyTileAVX2(out *float32, outStep int, in *float32, inStep int, panel *float32, depth int)
TEXT ·multiplyTileAVX2(SB), NOSPLIT, $0-48
	MOVQ out+0(FP), DI
	MOVQ outStep+8(FP), R8
	MOVQ in+16(FP), SI
	MOVQ inStep+24(FP), R9
	MOVQ panel+32(FP), DX
	MOVQ depth+40(FP), CX
	LEAQ (SI)(R9*8), BX // SI is in the first row of the input, and BX in the third.
	VXORPS Y0, Y0, Y0
	VXORPS Y1, Y1, Y1
	VXORPS Y2, Y2, Y2
	VXORPS Y3, Y3, Y3
	VXORPS Y4, Y4, Y4
	VXORPS Y5, Y5, Y5
	VXORPS Y6, Y6, Y6
	VXORPS Y7, Y7, Y7

next:
	PREFETCHT0 2048(DX)
	VMOVUPS    (DX), Y8
	VMOVUPS    32(DX), Y9
	ROW((SI), Y0, Y1)
	ROW((SI)(R9*4), Y2, Y3)
	ROW((BX), Y4, Y5)
	ROW((BX)(R9*4), Y6, Y7)
	ADDQ $4, SI
	ADDQ $4, BX
	ADDQ $64, DX
	DECQ CX
	JNZ  next

	STORE(Y0, Y1)
	STORE(Y2, Y3)
	STORE(Y4, Y5)
	STORE(Y6, Y7)
	VZEROUPPER
	RET
