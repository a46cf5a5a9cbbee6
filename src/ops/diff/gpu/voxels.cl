// What the kernels that touch voxels share. A Voxel is an unsigned integer of VOXEL_BYTES. If IS_DENSE, the
// voxels of each array follow one another from an address that a Pack may have.

// The operands of an AxisTable are byte offsets into two arrays, and the flat index into the whole volume.
enum { FIRST_ARRAY, SECOND_ARRAY, FLAT_INDEX };

#define voxel_at(bytes, offset) (*(GLOBAL Voxel*)((bytes) + (offset)))

// Every true bool reads as 1.
FUNCTION Voxel read_voxel(const GLOBAL u8* bytes, i64 offset) {
  return IS_BOOL ? voxel_at(bytes, offset) != 0 : voxel_at(bytes, offset);
}

FUNCTION Offsets locate(const AxisTable* axes, i64 position) {
#if IS_DENSE
  const Offsets at = {{position * VOXEL_BYTES, position * VOXEL_BYTES, position}};
  return at;
#else
  return axis_offsets(axes, position);
#endif
}
