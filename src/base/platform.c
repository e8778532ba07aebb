/* Memory from the operating system. */
#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE /* MAP_ANONYMOUS and madvise, under -std=c11 */
#endif
#include "base/platform.h"

#if defined(_WIN32)
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

static void *map_pages(void *context, size_t bytes, size_t alignment) {
    (void)context, (void)alignment;
    return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

static void unmap_pages(void *context, void *block, size_t bytes, size_t alignment) {
    (void)context, (void)bytes, (void)alignment;
    VirtualFree(block, 0, MEM_RELEASE);
}

size_t er_page_size(void) {
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    return system.dwPageSize;
}

bool er_discard_pages(void *pages, size_t bytes) {
    if (!VirtualAlloc(pages, bytes, MEM_RESET, PAGE_READWRITE)) {
        return false;
    }
    /* Unlocking pages that are not locked reports an error, and takes them from the working set. */
    VirtualUnlock(pages, bytes);
    return true;
}

#elif (defined(__unix__) || defined(__APPLE__)) && !defined(__EMSCRIPTEN__)
#include <sys/mman.h>
#include <unistd.h>

#ifdef MAP_NORESERVE
enum { MAPPING_FLAGS = MAP_PRIVATE | MAP_ANON | MAP_NORESERVE };
#else
enum { MAPPING_FLAGS = MAP_PRIVATE | MAP_ANON };
#endif

static void *map_pages(void *context, size_t bytes, size_t alignment) {
    (void)context, (void)alignment;
    void *block = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAPPING_FLAGS, -1, 0);
    if (block == MAP_FAILED) {
        return NULL;
    }
    /* Where huge pages are the system's default, an empty pool would take megabytes. */
    er_avoid_huge_pages(block, bytes);
    return block;
}

static void unmap_pages(void *context, void *block, size_t bytes, size_t alignment) {
    (void)context, (void)alignment;
    munmap(block, bytes);
}

size_t er_page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

bool er_discard_pages(void *pages, size_t bytes) {
#if defined(__linux__) || !defined(MADV_FREE)
    return madvise(pages, bytes, MADV_DONTNEED) == 0;
#else
    /* macOS and the BSDs take the pages when memory runs short. Mapping new pages over them would
     * be quicker, but a failed MAP_FIXED may leave the range unmapped. */
    return madvise(pages, bytes, MADV_FREE) == 0;
#endif
}

#else
#include <stdlib.h>
#include <string.h>
#if defined(__EMSCRIPTEN__)
#include <emscripten/heap.h>
#endif

/* On any other system, align within a larger allocation, and store its address just below. */
static void *map_pages(void *context, size_t bytes, size_t alignment) {
    (void)context, (void)alignment;
#if defined(__EMSCRIPTEN__)
    /* Emscripten's calloc may abort instead of failing, so do not ask for what can never fit. */
    if (bytes > emscripten_get_heap_max()) {
        return NULL;
    }
#endif
    char *whole = calloc(1, bytes + 2 * SYSTEM_PAGE);
    if (!whole) {
        return NULL;
    }
    char *block = whole + 2 * SYSTEM_PAGE - (uintptr_t)whole % SYSTEM_PAGE;
    memcpy(block - sizeof whole, &whole, sizeof whole);
    return block;
}

static void unmap_pages(void *context, void *block, size_t bytes, size_t alignment) {
    (void)context, (void)bytes, (void)alignment;
    void *whole;
    memcpy(&whole, (char *)block - sizeof whole, sizeof whole);
    free(whole);
}

size_t er_page_size(void) {
    return SYSTEM_PAGE;
}

bool er_discard_pages(void *pages, size_t bytes) {
    (void)pages, (void)bytes;
    return false;
}
#endif

entreg_allocator er_system_allocator(void) {
    return (entreg_allocator){map_pages, unmap_pages, NULL, true};
}

void er_prefer_huge_pages(void *block, size_t bytes) {
#ifdef MADV_HUGEPAGE
    madvise(block, bytes, MADV_HUGEPAGE);
#else
    (void)block, (void)bytes;
#endif
}

void er_avoid_huge_pages(void *block, size_t bytes) {
#ifdef MADV_NOHUGEPAGE
    madvise(block, bytes, MADV_NOHUGEPAGE);
#else
    (void)block, (void)bytes;
#endif
}
