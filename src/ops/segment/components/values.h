// Shared by host code and kernels.

/// Samples that are not zero have the same key if they are equal, or both NaN.
FUNCTION u64 value_key(const GLOBAL u8* values, i64 index, struct ValueType type) {
  if (type.size == 1) return values[index];
  if (type.size == 2) return ((const GLOBAL u16*)values)[index];
  const u64 bits = type.size == 4 ? ((const GLOBAL u32*)values)[index] : ((const GLOBAL u64*)values)[index];
  return (bits & type.magnitude) > type.infinity ? type.magnitude : bits;
}
