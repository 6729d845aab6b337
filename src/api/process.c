#include <clrlens/process.h>

#include "api/errors.h"
#include "api/list.h"
#include "base/c_locale.h"
#include "capture/process/program.h"

static struct error *list_processes(struct clrlens_process ***found)
{
    CLEANUP(programs_deinit) struct programs programs = {0};
    CLEANUP(list_deinit) struct list list = {0};

    TRY(programs_list(&programs));
    vec_for_each (program, &programs.found) {
        struct clrlens_process *process;
        TRY_ALLOC(process = list_add(&list, sizeof(*process)));
        process->pid = program->pid;
        TRY(list_keep_text(&list, program->name, &process->name));
        TRY(list_keep_text(&list, program->runtime, &process->runtime));
        TRY(list_keep_text(&list, program->command, &process->command));
    }
    TRY_ALLOC(*found = list_finish(&list));
    return NULL;
}

struct clrlens_error *clrlens_process_list(struct clrlens_process ***list)
{
    IN_C_LOCALE;
    *list = NULL;
    return publish(list_processes(list));
}
