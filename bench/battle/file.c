#include "file.h"

#include "fail.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* ---- What differs between systems ---- */

#ifdef _WIN32
#include <io.h>
#include <windows.h>

static char *follow_links(const char *path) {
    return _fullpath(NULL, path, 0);
}

static bool flush_to_disk(int file) {
    return _commit(file) == 0;
}

static const char *rename_durably(const char *from, const char *to) {
    return MoveFileExA(from, to, MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH)
               ? NULL
               : "it is in use, or read-only";
}
#else
#include <libgen.h>

#define O_BINARY 0

static char *follow_links(const char *path) {
    return realpath(path, NULL);
}

static bool flush_to_disk(int file) {
    return fsync(file) == 0;
}

/** A rename outlasts a power cut only once its directory is flushed. */
static const char *rename_durably(const char *from, const char *to) {
    if (rename(from, to) != 0) {
        return strerror(errno);
    }
    char *copy = strdup(to);
    const int directory = copy ? open(dirname(copy), O_RDONLY) : -1;
    free(copy);
    const bool flushed = directory >= 0 && (flush_to_disk(directory) || errno == EINVAL);
    if (directory >= 0) {
        close(directory);
    }
    return flushed ? NULL : "it is written, but its directory could not be flushed to the disk";
}
#endif

/* ---- The draft: the new file, under a name of its own ---- */

struct draft {
    char *final_path, *path;
    int file;
};

static const char *open_draft(const char *path, struct draft *draft) {
    *draft = (struct draft){.file = -1};
    struct stat earlier;
    const bool exists = stat(path, &earlier) == 0;
    if (exists && !S_ISREG(earlier.st_mode)) {
        return "it is not a regular file";
    }
    if (exists && access(path, W_OK) != 0) {
        return strerror(errno);
    }
    draft->final_path = exists ? follow_links(path) : strdup(path);
    if (!draft->final_path) {
        return strerror(errno);
    }
    const size_t room = strlen(draft->final_path) + sizeof ".4294967295.tmp";
    draft->path = allocate_zeroed(room, 1);
    /* A name may be taken by another save, or by what an interrupted one left. */
    for (unsigned number = 1; draft->file < 0; number++) {
        snprintf(draft->path, room, "%s.%u.tmp", draft->final_path, number);
        draft->file = open(draft->path, O_WRONLY | O_CREAT | O_EXCL | O_BINARY,
                           exists ? earlier.st_mode & 0777 : 0666);
        if (draft->file < 0 && errno != EEXIST) {
            return strerror(errno);
        }
    }
    return NULL;
}

static const char *fill_and_close(int file, const char *bytes, size_t size) {
    enum { CHUNK = 1 << 30 };
    const char *problem = NULL;
    for (size_t done = 0; done < size && !problem;) {
        const ssize_t written =
            write(file, bytes + done, size - done < CHUNK ? (unsigned)(size - done) : CHUNK);
        problem = written < 0 && errno != EINTR ? strerror(errno) : NULL;
        done += written > 0 ? (size_t)written : 0;
    }
    if (!problem && !flush_to_disk(file)) {
        problem = strerror(errno);
    }
    return close(file) != 0 && !problem ? strerror(errno) : problem;
}

static void free_draft(struct draft *draft) {
    free(draft->final_path);
    free(draft->path);
}

const char *file_replace(const char *path, const void *bytes, size_t size) {
    struct draft draft;
    const char *problem = open_draft(path, &draft);
    if (draft.file >= 0) {
        problem = fill_and_close(draft.file, bytes, size);
        problem = problem ? problem : rename_durably(draft.path, draft.final_path);
        if (problem) {
            unlink(draft.path);
        }
    }
    free_draft(&draft);
    return problem;
}

const char *file_check_replaceable(const char *path) {
    struct draft draft;
    const char *problem = open_draft(path, &draft);
    if (draft.file >= 0) {
        close(draft.file);
        unlink(draft.path);
    }
    free_draft(&draft);
    return problem;
}
