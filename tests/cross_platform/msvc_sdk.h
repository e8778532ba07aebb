/* Stands in for the headers of Microsoft's SDK, which cannot be had on Linux. It declares only what
 * the library and the self-check use. The programs are then linked with MinGW's runtime. */
#ifndef ENTREG_MSVC_SDK_H
#define ENTREG_MSVC_SDK_H

#include <stddef.h>
#include <stdint.h>

/* ---- inttypes.h, string.h, stdlib.h and stdio.h ---- */

#define PRIu16 "hu"
#define PRIu32 "u"
#define PRIu64 "llu"
#define PRIx64 "llx"

void *memchr(const void *, int, size_t);
int memcmp(const void *, const void *, size_t);
void *memcpy(void *, const void *, size_t);
void *memmove(void *, const void *, size_t);
void *memset(void *, int, size_t);
int strcmp(const char *, const char *);
size_t strlen(const char *);
int strncmp(const char *, const char *, size_t);
char *strstr(const char *, const char *);

_Noreturn void abort(void);
_Noreturn void exit(int);
void *calloc(size_t, size_t);
void *malloc(size_t);
void free(void *);

typedef struct _iobuf FILE;
FILE *__acrt_iob_func(unsigned);
#define stderr __acrt_iob_func(2)
FILE *fopen(const char *, const char *);
size_t fread(void *, size_t, size_t, FILE *);
int feof(FILE *);
int fclose(FILE *);
int fprintf(FILE *, const char *, ...);
int snprintf(char *, size_t, const char *, ...);

/* ---- windows.h ---- */

#define WINAPI __stdcall
typedef unsigned long DWORD;
typedef void *HANDLE;

#define PAGE_READWRITE 0x4
#define MEM_COMMIT 0x1000
#define MEM_RESERVE 0x2000
#define MEM_RELEASE 0x8000
#define MEM_RESET 0x80000
void *WINAPI VirtualAlloc(void *, size_t, DWORD, DWORD);
int WINAPI VirtualFree(void *, size_t, DWORD);
int WINAPI VirtualUnlock(void *, size_t);

typedef struct {
    DWORD before, dwPageSize;
    uint64_t after[5];
} SYSTEM_INFO;
void WINAPI GetSystemInfo(SYSTEM_INFO *);

#define INFINITE 0xffffffff
#define WAIT_OBJECT_0 0
HANDLE WINAPI CreateThread(void *, size_t, DWORD(WINAPI *)(void *), void *, DWORD, DWORD *);
DWORD WINAPI WaitForSingleObject(HANDLE, DWORD);
int WINAPI CloseHandle(HANDLE);
int WINAPI SwitchToThread(void);

#endif
