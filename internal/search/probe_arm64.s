//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// A lane is two vectors. V16 to V23 hold the lane as each probe sees it.
#define LOAD(probe, first, second) \
	ADD  R2, probe, R8; \
	VLD1 (R8), [first.B16, second.B16]

// LOW and HIGH keep in buckets those that accept that half of each byte.
#define LOW(bytes, table, buckets) \
	VAND bytes.B16, V8.B16, V26.B16;    \
	VTBL V26.B16, [table.B16], V26.B16; \
	VAND V26.B16, buckets.B16, buckets.B16

#define HIGH(bytes, table, buckets) \
	VUSHR $4, bytes.B16, V26.B16;        \
	VTBL  V26.B16, [table.B16], V26.B16; \
	VAND  V26.B16, buckets.B16, buckets.B16

// func probeLanes(f *probeFilter, text *byte, from, last int) (at int, mask uint32)
TEXT ·probeLanes(SB), NOSPLIT, $0-44
	MOVD f+0(FP), R0
	MOVD text+8(FP), R1
	MOVD from+16(FP), R2
	MOVD last+24(FP), R3

	// R1, R4, R5 and R6 point at the four probed bytes of start 0.
	MOVD probeFilter_offsets+8(R0), R4
	MOVD probeFilter_offsets+16(R0), R5
	MOVD probeFilter_offsets+24(R0), R6
	ADD  R1, R4
	ADD  R1, R5
	ADD  R1, R6

	ADD   $probeFilter_low, R0, R8
	VLD1  (R8), [V0.B16, V1.B16, V2.B16, V3.B16]
	ADD   $probeFilter_high, R0, R8
	VLD1  (R8), [V4.B16, V5.B16, V6.B16, V7.B16]
	VMOVI $15, V8.B16
	MOVD  $0x8040201008040201, R8
	VDUP  R8, V9.D2

loop:
	LOAD(R1, V16, V17)
	LOAD(R4, V18, V19)
	LOAD(R5, V20, V21)
	LOAD(R6, V22, V23)
	VMOVI $255, V24.B16
	VMOVI $255, V25.B16

	// The low halves alone reject nearly every lane.
	LOW(V16, V0, V24)
	LOW(V17, V0, V25)
	LOW(V18, V1, V24)
	LOW(V19, V1, V25)
	LOW(V20, V2, V24)
	LOW(V21, V2, V25)
	LOW(V22, V3, V24)
	LOW(V23, V3, V25)
	VORR V24.B16, V25.B16, V26.B16
	VMOV V26.D[0], R7
	VMOV V26.D[1], R8
	ORR  R8, R7
	CBZ  R7, advance

	HIGH(V16, V4, V24)
	HIGH(V17, V4, V25)
	HIGH(V18, V5, V24)
	HIGH(V19, V5, V25)
	HIGH(V20, V6, V24)
	HIGH(V21, V6, V25)
	HIGH(V22, V7, V24)
	HIGH(V23, V7, V25)

	// NEON cannot gather one bit from each byte: weigh the bytes, and add neighbours.
	VCMTST V24.B16, V24.B16, V24.B16
	VCMTST V25.B16, V25.B16, V25.B16
	VAND   V9.B16, V24.B16, V24.B16
	VAND   V9.B16, V25.B16, V25.B16
	VADDP  V25.B16, V24.B16, V24.B16
	VADDP  V24.B16, V24.B16, V24.B16
	VADDP  V24.B16, V24.B16, V24.B16
	VMOV   V24.S[0], R7
	CBNZ   R7, done

advance:
	CMP  R3, R2
	BEQ  done
	ADD  $const_lane, R2
	CMP  R3, R2
	CSEL LT, R2, R3, R2
	B    loop

done:
	MOVD R2, at+32(FP)
	MOVW R7, mask+40(FP)
	RET
