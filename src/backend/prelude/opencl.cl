// Makes the kernel dialect valid OpenCL C 1.2. cuda.cl defines the same names.
// The back end defines the device's features (features.hpp), and NVIDIA_ARCH: 90 for sm_90, and 0 for other
// vendors. What a device lacks has no name here, so that a kernel that uses it fails with any compiler.

#if HAS_FLOAT64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
typedef double2 f64x2;
#define f64_bits(value) as_ulong(value)
#define f64_from_bits(bits) as_double((u64)(bits))
#endif

typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef float f32;

// NVIDIA ignores a limit on registers if a kernel states its group's size.
#ifdef HAS_REGISTER_LIMIT
#define KERNEL __kernel
#else
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#endif
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define CONSTANT __constant
#define RESTRICT restrict

// The same bits as the host's NaN.
#undef NAN
#define NAN as_float(0x7fc00000)

#define local_id() ((i32)get_local_id(0))
#define group_id() ((i64)get_group_id(0))
#define sync_group() barrier(CLK_LOCAL_MEM_FENCE)
#define sync_group_and_global() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define f32_bits(value) as_uint(value)
#define f32_from_bits(bits) as_float((u32)(bits))

#define popcount32(bits) ((i32)popcount((u32)(bits)))
#define leading_zeros32(bits) ((i32)clz((u32)(bits)))
#define high_product32(a, b) mul_hi((u32)(a), (u32)(b))
#define high_product64(a, b) mul_hi((u64)(a), (u64)(b))

// Within a few units in the last place. Only NVIDIA says how accurate its native functions are.
#if NVIDIA_ARCH
#define fast_rsqrt native_rsqrt
#else
#define fast_rsqrt rsqrt
#endif

// Integer atomics on global or local memory. Each returns the old value.
#define atomic_add32 atomic_add
#define atomic_min32 atomic_min
#define atomic_max32 atomic_max
#define atomic_or32 atomic_or
#define atomic_cas32 atomic_cmpxchg
#define atomic_exchange32 atomic_xchg

// Reads a word of global memory that others may be changing with atomics. The value may be an earlier one. A
// simulator would report a load as a race, and only NVIDIA says that one of 64 bits cannot be torn.
#if IS_GPU
#define atomic_peek32(pointer) (*(volatile GLOBAL u32*)(pointer))
#else
#define atomic_peek32(pointer) atomic_add(pointer, 0u)
#endif

#if HAS_INT64_ATOMICS
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#define atomic_add64 atom_add
#define atomic_max64 atom_max
#define atomic_cas64 atom_cmpxchg
#if NVIDIA_ARCH
#define atomic_peek64(pointer) (*(volatile GLOBAL u64*)(pointer))
#else
#define atomic_peek64(pointer) atom_add(pointer, 0ul)
#endif
#endif
