// The places of a word's set bits, counted from the least significant. Both are -1 for a word of zeros.

FUNCTION i32 highest_bit(u32 bits) { return 31 - leading_zeros32(bits); }
FUNCTION i32 lowest_bit(u32 bits) { return highest_bit(bits & (0 - bits)); }
