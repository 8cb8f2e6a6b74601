/* `service leak` loses 1 KiB a millisecond. `service churn` takes 200 MB at the start, and then frees all that it takes. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **words) {
    int leaks = words[1][0] == 'l';
    if (!leaks) memset(malloc(200 << 20), 1, 200 << 20);
    for (;;) {
        size_t size = leaks ? 1024 : 1024 + rand() % (1 << 19);
        char *block = memset(malloc(size), 1, size);
        if (!leaks) free(block);
        usleep(1000);
    }
}
