// Overrides for the emulated NVML and cuBLAS. Every other symbol resolves to the emulator, which this links to.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifdef PROCESS_COUNT
// GPU 0 has PROCESS_COUNT processes: an MPS server, then other users' programs.
enum { MPS_SERVER_PID = 5000000, INSUFFICIENT_SIZE = 7 };

typedef struct {
    unsigned pid;
    uint64_t used_memory;
    unsigned gpu_instance, compute_instance;
} ProcessInfo;

int nvmlDeviceGetComputeRunningProcesses_v3(uint64_t device, unsigned *count, ProcessInfo *processes) {
    unsigned capacity = *count;
    *count = device == 1 ? PROCESS_COUNT : 0;
    if (capacity < *count) return INSUFFICIENT_SIZE;
    for (unsigned index = 0; index < *count; index++) processes[index] = (ProcessInfo){MPS_SERVER_PID + index, 0, 0, 0};
    return 0;
}

int nvmlSystemGetProcessName(unsigned pid, char *name, unsigned length) {
    snprintf(name, length, pid == MPS_SERVER_PID ? "/usr/bin/nvidia-cuda-mps-server" : "python");
    return 0;
}
#endif

#ifdef MIG_ENABLED
int nvmlDeviceGetMigMode(uint64_t device, unsigned *current, unsigned *pending) {
    *current = *pending = 1;
    return 0;
}

// GPU 0 has one instance, MIG-1, with 10 GiB.
enum { PARENT = 1, INSTANCE = 100, NOT_FOUND = 6 };

typedef struct {
    unsigned version;
    uint64_t total, reserved, free, used;
} MemoryInfo;

int nvmlDeviceGetHandleByUUID(const char *uuid, uint64_t *device) {
    *device = INSTANCE;
    return strcmp(uuid, "MIG-1") ? NOT_FOUND : 0;
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(uint64_t instance, uint64_t *parent) {
    *parent = PARENT;
    return 0;
}

int nvmlDeviceGetMemoryInfo_v2(uint64_t device, MemoryInfo *info) {
    uint64_t total = (uint64_t)(device == INSTANCE ? 10 : 80) << 30;
    *info = (MemoryInfo){info->version, total, 0, total, 0};
    return 0;
}
#endif

#ifdef MIN_FAULTY_DEPTH
// Matrix products with an inner dimension of at least MIN_FAULTY_DEPTH come out 5% too large.
int cublasGemmStridedBatchedEx(void *handle, int transpose_a, int transpose_b, int m, int n, int k, const float *alpha,
                               void *a, int a_type, int lda, int64_t a_stride, void *b, int b_type, int ldb,
                               int64_t b_stride, const float *beta, void *c, int c_type, int ldc, int64_t c_stride,
                               int batch_count, int compute_type, int algorithm) {
    __typeof__(cublasGemmStridedBatchedEx) *original = dlsym(dlopen("libcuda.so", RTLD_NOW), __func__);
    float faulty_alpha = k >= MIN_FAULTY_DEPTH ? *alpha * 1.05f : *alpha;
    return original(handle, transpose_a, transpose_b, m, n, k, &faulty_alpha, a, a_type, lda, a_stride, b, b_type, ldb,
                    b_stride, beta, c, c_type, ldc, c_stride, batch_count, compute_type, algorithm);
}
#endif
