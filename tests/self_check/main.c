/* self_check NAME... runs the named checks, in the folder tests/unit/data. A name is `stress`,
 * `handles.txt`, or that of a sample snapshot. */
#include "self_check.h"

#include <string.h>

struct file {
    char bytes[1 << 16]; /* followed by at least one zero */
    size_t size;
};

static void read_file(const char *path, struct file *contents) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        fprintf(stderr, "Cannot open %s. Run this in the folder tests/unit/data.\n", path);
        exit(2);
    }
    contents->size = fread(contents->bytes, 1, sizeof contents->bytes - 1, file);
    contents->bytes[contents->size] = '\0';
    CHECK(feof(file));
    fclose(file);
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/** For the samples whose check needs nothing else. It returns false for any other name. */
static bool run_plain_check(const char *name, struct file *sample) {
    static const struct {
        const char *start;
        void (*run)(const void *sample, size_t size);
    } checks[] = {{"ordinary-", check_ordinary_sample},
                  {"entities-", check_entities_sample},
                  {"waiting-", check_waiting_sample},
                  {"mirror-", check_mirror_sample},
                  {"pending-", check_pending_sample}};
    for (size_t at = 0; at < sizeof checks / sizeof *checks; at++) {
        if (starts_with(name, checks[at].start)) {
            read_file(name, sample);
            checks[at].run(sample->bytes, sample->size);
            return true;
        }
    }
    return false;
}

/** Returns false if there is no such check. */
static bool run_check(const char *name) {
    static struct file golden, sample;
    if (strcmp(name, "stress") == 0) {
        check_stress(entreg_reclaimer_c11());
        if (entreg_reclaimer_ck()) {
            check_stress(entreg_reclaimer_ck());
        }
    } else if (strcmp(name, "handles.txt") == 0) {
        read_file(name, &golden);
        check_golden_handles(golden.bytes);
    } else if (starts_with(name, "deterministic-")) {
        read_file("handles.txt", &golden);
        read_file(name, &sample);
        check_deterministic_sample(sample.bytes, sample.size, golden.bytes);
    } else if (starts_with(name, "features-") || starts_with(name, "partial-")) {
        read_file(name, &sample);
        check_features_sample(sample.bytes, sample.size, starts_with(name, "partial-"), 0);
    } else if (starts_with(name, "patched-")) {
        read_file(name, &sample);
        check_features_sample(sample.bytes, sample.size, false, 2);
    } else {
        return run_plain_check(name, &sample);
    }
    return true;
}

int main(int count, char **arguments) {
    if (count < 2) {
        fprintf(stderr, "usage: self_check [stress] [handles.txt] [SAMPLE.snapshot]...\n");
        return 2;
    }
    for (int at = 1; at < count; at++) {
        if (!run_check(arguments[at])) {
            fprintf(stderr, "tests/self_check has no check named %s\n", arguments[at]);
            return 2;
        }
    }
    return 0;
}
