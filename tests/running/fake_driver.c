/* Stands in for libcuda and NVML, as far as leakmatrix calls them. It shows our side of the calls, not a real card.
   DRIVER, when it is compiled: the series, which decides what NVML exports.
   FAKE_LISTS_US: whether NVML lists this process, under an id from another namespace.
   FAKE_TENANT: another tenant, who takes 100 MB more each second.
   FAKE_MIG: the device is an instance, and its card's handle needs privileges.
   FAKE_FLAKY, FAKE_FORGETS: every third listing fails, or all do, after the first few.
   FAKE_CONTROL_FILE: pinned memory is mapped from this file, as older drivers do, and not from /dev/zero. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

typedef unsigned long long bytes;
enum { NOT_FOUND = 6, NO_PERMISSION = 4, UNKNOWN = 999 };
static const bytes PAGE = 2 << 20, CONTEXT = 400 << 20;
static const char CARD[] = "GPU-11111111-1111-1111-1111-111111111111";
static const char INSTANCE[] = "MIG-22222222-2222-2222-2222-222222222222";
static bytes allocated, reserved;
static int active, listings;

static bytes ours(void) { return active ? CONTEXT + (allocated + PAGE - 1) / PAGE * PAGE : 0; }

static bytes theirs(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return getenv("FAKE_TENANT") ? now.tv_sec * 100000000ULL + now.tv_nsec / 10 : 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device) { active = 1; *context = &active; return 0; }
int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *is_active) { *is_active = active; return 0; }
int cuMemFree_v2(bytes pointer) { allocated -= pointer; return 0; }
int cuDeviceGetUuid(char *uuid, int device) { memset(uuid, 0x11, 16); return 0; }
#if DRIVER >= 470
int cuDeviceGetUuid_v2(char *uuid, int device) { memset(uuid, getenv("FAKE_MIG") ? 0x22 : 0x11, 16); return 0; }
#endif

/* Device memory takes address space that cannot be read. */
int cuMemAlloc_v2(bytes *pointer, size_t size) {
    for (allocated += *pointer = size; reserved < allocated; reserved += PAGE)
        mmap(0, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return 0;
}

/* The driver keeps a record of each block on the heap. */
int cuMemHostAlloc(void **pointer, size_t size, unsigned flags) {
    static void **records;
    void **record = malloc(616);
    *record = records, records = record;
    const char *control = getenv("FAKE_CONTROL_FILE");
    int file = control ? open(control, O_RDWR) : -1;
    *pointer = mmap(0, size, PROT_READ | PROT_WRITE, MAP_SHARED | (control ? 0 : MAP_ANONYMOUS | MAP_POPULATE), file, 0);
    return control ? close(file) : 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *bus, const char **handle) { *handle = CARD; return 0; }

int nvmlDeviceGetHandleByUUID(const char *name, const char **handle) {
    *handle = !strcmp(name, CARD) ? CARD : getenv("FAKE_MIG") && !strcmp(name, INSTANCE) ? INSTANCE : 0;
    return *handle ? 0 : NOT_FOUND;
}

static int is_forbidden(const char *handle) { return getenv("FAKE_MIG") && handle != INSTANCE; }

int nvmlDeviceGetMemoryInfo(const char *handle, bytes *info) {
    info[2] = ours() + theirs();
    return is_forbidden(handle) ? NO_PERMISSION : 0;
}

/* Every version of an entry starts with the pid and the bytes, in 8 bytes each. */
static int list(const char *handle, unsigned *count, bytes *entries, int entry_size) {
    if (is_forbidden(handle)) return NO_PERMISSION;
    if (++listings > 4 && (getenv("FAKE_FORGETS") || (getenv("FAKE_FLAKY") && listings % 3 == 0))) return UNKNOWN;
    bytes *second = entries + entry_size / 8;
    entries[0] = 4000001, entries[1] = theirs(), second[0] = 4000002, second[1] = ours();
    *count = getenv("FAKE_LISTS_US") ? 2 : 1;
    return 0;
}

#define LISTS(version, entry_size) \
    int nvmlDeviceGetComputeRunningProcesses##version(const char *handle, unsigned *count, bytes *entries) { \
        return list(handle, count, entries, entry_size); \
    }
LISTS(, 16)
#if DRIVER >= 450
LISTS(_v2, 24)
#endif
#if DRIVER >= 510
LISTS(_v3, DRIVER == 535 ? 32 : 24)
#endif

#define SUCCEEDS(name) int name() { return 0; }
SUCCEEDS(cuInit) SUCCEEDS(cuDeviceGet) SUCCEEDS(cuDeviceGetPCIBusId) SUCCEEDS(cuCtxGetCurrent)
SUCCEEDS(cuCtxSynchronize) SUCCEEDS(cuCtxPushCurrent_v2) SUCCEEDS(cuCtxPopCurrent_v2)
SUCCEEDS(cuDevicePrimaryCtxRelease) SUCCEEDS(nvmlInit_v2)
