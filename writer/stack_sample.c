#include "writer/stack_sample.h"

void stack_sample_to_row(const struct stack_sample *sample, union cell row[STACK_SAMPLE_COLUMNS])
{
    row[STACK_SAMPLE_TIME].number = sample->end_s;
    row[STACK_SAMPLE_START].number = sample->start_s;
    row[STACK_SAMPLE_SECONDS].number = sample->seconds;
    row[STACK_SAMPLE_WAKEUPS].number = sample->wakeups;
    row[STACK_SAMPLE_PROCESS].number = (double)sample->process;
    row[STACK_SAMPLE_TID].number = sample->tid;
    row[STACK_SAMPLE_STACK].number = (double)sample->stack;
    row[STACK_SAMPLE_ACTIVITY].number = sample->activity;
    row[STACK_SAMPLE_PEER].number =
        sample->activity == ACTIVITY_PIPE ? (double)sample->peer : NO_ROW;
    row[STACK_SAMPLE_FILE].number = (double)sample->file;
    row[STACK_SAMPLE_FLAGS].number = sample->flags;
}
