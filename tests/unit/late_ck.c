#include "late_ck.h"

static bool is_late;

void use_late_ck(void) {
    if (reclaimer_under_test() != entreg_reclaimer_ck()) {
        cr_skip_test("is about Concurrency Kit");
    }
    is_late = true;
}

#if defined(ENTREG_WITH_CK) && defined(__x86_64__)
#include <ck_epoch.h>

CK_STACK_CONTAINER(ck_epoch_entry_t, stack_entry, entry_of)

static void run_callbacks(ck_stack_t *callbacks) {
    for (ck_stack_entry_t *link; (link = ck_stack_pop_npsc(callbacks)) != NULL;) {
        entry_of(link)->function(entry_of(link));
    }
}

/* The linker takes this definition before that of libck. */
bool ck_epoch_poll(ck_epoch_record_t *record) {
    static ck_stack_t held_back;
    if (!is_late) {
        return ck_epoch_poll_deferred(record, NULL);
    }
    if (ck_epoch_record_ct(record) == NULL) { /* the first poll of a new registry */
        record->ct = &held_back;
        ck_stack_init(&held_back);
    }
    const unsigned epoch = ck_epoch_value(record->global);
    ck_stack_t due = CK_STACK_INITIALIZER;
    const bool progress = ck_epoch_poll_deferred(record, &due);
    if (ck_epoch_value(record->global) != epoch) {
        run_callbacks(&held_back);
        held_back = due;
    } else if (progress) { /* No section is open. */
        run_callbacks(&held_back);
        run_callbacks(&due);
    }
    return progress;
}
#endif
