// Makes the kernel dialect valid CUDA. opencl.cl defines the same names.

#define NVIDIA_ARCH (HAS_PTX * __CUDA_ARCH__ / 10)

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;

#if HAS_FLOAT64
typedef double f64;
typedef double2 f64x2;
#define f64_bits(value) ((u64)__double_as_longlong(value))
#define f64_from_bits(bits) __longlong_as_double((i64)(bits))
#endif

#define KERNEL extern "C" __global__ __launch_bounds__(GROUP_SIZE, MIN_RESIDENT_GROUPS)
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define CONSTANT static __device__ const
#define RESTRICT __restrict__

#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)

#define local_id() ((i32)threadIdx.x)
#define group_id() ((i64)blockIdx.x)
#define sync_group() __syncthreads()
#define sync_group_and_global() __syncthreads()

#define f32_bits __float_as_uint
#define f32_from_bits __uint_as_float

#define popcount32(bits) __popc(bits)
#define leading_zeros32(bits) __clz(bits)
#define high_product32 __umulhi
#define high_product64 __umul64hi
#define clamp(value, low, high) min(max(value, low), high)

// Within a few units in the last place.
#define fast_rsqrt rsqrtf

// Integer atomics on global or local memory. Each returns the old value.
#define atomic_add32 atomicAdd
#define atomic_min32 atomicMin
#define atomic_max32 atomicMax
#define atomic_or32 atomicOr
#define atomic_cas32 atomicCAS
#define atomic_exchange32 atomicExch

// Reads a word of global memory that others may be changing with atomics.
#define atomic_peek32(pointer) (*(volatile u32*)(pointer))

#if HAS_INT64_ATOMICS
#define atomic_add64 atomicAdd
#define atomic_max64 atomicMax
#define atomic_cas64 atomicCAS
#define atomic_peek64(pointer) (*(volatile u64*)(pointer))
#endif
