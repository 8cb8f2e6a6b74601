/* Stands in for libcuda and NVML, as far as the agent calls them. It shows our side of the calls, not a real card.
   FAKE_LISTS_US: whether NVML lists this process, under an id from another namespace.
   FAKE_TENANT: another tenant, who takes 100 MB more each second. */
#include <stdlib.h>
#include <time.h>

typedef unsigned long long bytes;
typedef struct { unsigned pid; bytes used; unsigned gpu_instance, compute_instance; } process;
static const bytes PAGE = 2 << 20, CONTEXT = 400 << 20;
static bytes allocated;
static int active;

static bytes ours(void) { return active ? CONTEXT + (allocated + PAGE - 1) / PAGE * PAGE : 0; }

static bytes theirs(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return getenv("FAKE_TENANT") ? now.tv_sec * 100000000ULL + now.tv_nsec / 10 : 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device) { active = 1; *context = &active; return 0; }
int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *is_active) { *is_active = active; return 0; }
int cuMemAlloc_v2(bytes *pointer, size_t size) { allocated += *pointer = size; return 0; }
int cuMemFree_v2(bytes pointer) { allocated -= pointer; return 0; }
int nvmlDeviceGetMemoryInfo(void *device, bytes *info) { info[2] = ours() + theirs(); return 0; }

int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count, process *list) {
    list[0] = (process){.pid = 4000001, .used = theirs()};
    list[1] = (process){.pid = 4000002, .used = ours()};
    *count = getenv("FAKE_LISTS_US") ? 2 : 1;
    return 0;
}

#define SUCCEEDS(name) int name() { return 0; }
SUCCEEDS(cuInit) SUCCEEDS(cuDeviceGet) SUCCEEDS(cuDeviceGetPCIBusId) SUCCEEDS(cuCtxGetCurrent)
SUCCEEDS(cuCtxSynchronize) SUCCEEDS(cuCtxPushCurrent_v2) SUCCEEDS(cuCtxPopCurrent_v2)
SUCCEEDS(cuDevicePrimaryCtxRelease) SUCCEEDS(nvmlInit_v2) SUCCEEDS(nvmlDeviceGetHandleByPciBusId_v2)
