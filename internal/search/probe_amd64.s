//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// LOW and HIGH leave in out the buckets that accept that half of each byte.
#define LOW(probe, table, out) \
	VPAND   (probe)(AX*1), Y8, out; \
	VPSHUFB out, table, out

#define HIGH(probe, table, out) \
	VMOVDQU (probe)(AX*1), out; \
	VPSRLW  $4, out, out;       \
	VPAND   out, Y8, out;       \
	VPSHUFB out, table, out

// func probeLanes(f *probeFilter, text *byte, from, last int) (at int, mask uint32)
TEXT ·probeLanes(SB), NOSPLIT, $0-44
	MOVQ f+0(FP), DI
	MOVQ text+8(FP), SI
	MOVQ from+16(FP), AX
	MOVQ last+24(FP), BX

	// SI, R8, R9 and R10 point at the four probed bytes of start 0.
	MOVQ probeFilter_offsets+8(DI), R8
	MOVQ probeFilter_offsets+16(DI), R9
	MOVQ probeFilter_offsets+24(DI), R10
	ADDQ SI, R8
	ADDQ SI, R9
	ADDQ SI, R10

	VBROADCASTI128 probeFilter_low+0(DI), Y0
	VBROADCASTI128 probeFilter_low+16(DI), Y1
	VBROADCASTI128 probeFilter_low+32(DI), Y2
	VBROADCASTI128 probeFilter_low+48(DI), Y3
	VBROADCASTI128 probeFilter_high+0(DI), Y4
	VBROADCASTI128 probeFilter_high+16(DI), Y5
	VBROADCASTI128 probeFilter_high+32(DI), Y6
	VBROADCASTI128 probeFilter_high+48(DI), Y7
	MOVL           $15, CX
	VMOVD          CX, X8
	VPBROADCASTB   X8, Y8
	VPXOR          Y9, Y9, Y9

loop:
	// The low halves alone reject nearly every lane, for less than half the work.
	LOW(SI, Y0, Y10)
	LOW(R8, Y1, Y11)
	LOW(R9, Y2, Y12)
	LOW(R10, Y3, Y13)
	VPAND  Y10, Y11, Y10
	VPAND  Y12, Y13, Y12
	VPTEST Y10, Y12
	JNZ    high

advance:
	ADDQ $const_lane, AX
	CMPQ AX, BX
	JLE  loop

	// Past the last lane: step back to it, unless it has just been tested.
	LEAQ const_lane(BX), DX
	CMPQ AX, DX
	MOVQ BX, AX
	JNE  loop
	XORL CX, CX
	JMP  done

high:
	VPAND Y10, Y12, Y14
	HIGH(SI, Y4, Y10)
	HIGH(R8, Y5, Y11)
	HIGH(R9, Y6, Y12)
	HIGH(R10, Y7, Y13)
	VPAND     Y10, Y11, Y10
	VPAND     Y12, Y13, Y12
	VPAND     Y10, Y14, Y10
	VPAND     Y10, Y12, Y10
	VPCMPEQB  Y9, Y10, Y10
	VPMOVMSKB Y10, CX
	XORL      $-1, CX
	JZ        advance

done:
	VZEROUPPER
	MOVQ AX, at+32(FP)
	MOVL CX, mask+40(FP)
	RET
