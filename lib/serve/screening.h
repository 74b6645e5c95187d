/* Takes members' prompts through ov-screen, one at a time and in the order that they came. */
#pragma once

#include "queue/store.h"
#include "serve/job.h"

/* Starts as {project}. */
typedef struct {
    const Project *project;
    Job *job;
    jv prompt; /* that the job was given */
    int outages;
    Time next; /* nothing is tried before this, while the model is away */
    bool idle; /* no prompt was waiting; clear it when the store changes */
} Screening;

/* The prompts that wait for screening or for the host, oldest first. */
jv screening_held(Store *store);

/* Stores the result of a job that is over, and starts the next. */
void screening_tend(Screening *screening);
void screening_clear(Screening *screening);
