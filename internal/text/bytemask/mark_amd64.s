//go:build !purego

#include "textflag.h"

// HALF marks 32 bytes. VPSHUFB gives zero for a byte with its top bit set, so those are in no set.
#define HALF(from, to) \
	VMOVDQU   from(SI), Y4; \
	VPSRLW    $4, Y4, Y5;   \
	VPAND     Y5, Y2, Y5;   \
	VPSHUFB   Y4, Y0, Y4;   \
	VPSHUFB   Y5, Y1, Y5;   \
	VPAND     Y4, Y5, Y4;   \
	VPCMPEQB  Y3, Y4, Y4;   \
	VPMOVMSKB Y4, AX;       \
	NOTL      AX;           \
	MOVL      AX, to(DI)

// func markAVX2(s *Set, words *uint64, text *byte, count int)
TEXT ·markAVX2(SB), NOSPLIT, $0-32
	MOVQ s+0(FP), AX
	MOVQ words+8(FP), DI
	MOVQ text+16(FP), SI
	MOVQ count+24(FP), CX

	VBROADCASTI128 (AX), Y0
	VBROADCASTI128 16(AX), Y1
	MOVL           $15, AX
	VMOVD          AX, X2
	VPBROADCASTB   X2, Y2
	VPXOR          Y3, Y3, Y3

loop:
	HALF(0, 0)
	HALF(32, 4)
	ADDQ $64, SI
	ADDQ $8, DI
	DECQ CX
	JNZ  loop

	VZEROUPPER
	RET
