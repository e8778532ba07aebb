/* The files in data/, which every later release must agree with: see data/README.md. */
#ifndef ENTREG_UNIT_SAMPLES_H
#define ENTREG_UNIT_SAMPLES_H

#include "game.h"

#include <stdio.h>

#define ORDINARY_SAMPLE "tests/unit/data/ordinary-v1.snapshot"
#define LOCKSTEP_SAMPLE "tests/unit/data/deterministic-v1.snapshot"
#define GOLDEN_HANDLES "tests/unit/data/handles.txt"

/* The deterministic sample is the game with this seed, after this many frames. */
enum { SAMPLE_SEED = 1, SAMPLE_FRAME = 20 };

/* The ordinary sample has two pools. The world's is the ships', and the other has hooks. */
enum { SHIP_TAG = 1, CARGO_TAG = 3, DESTROYED_TAG = 7 };

/** An empty registry with the pools of the ordinary sample. */
struct world open_sample_world(void);

/** The contents of a file. The path is from the top of the source tree. */
struct snapshot read_sample(const char *path);

/** Writes out a game that has been played to its end, as GOLDEN_HANDLES has it. */
void print_handles(FILE *file, const struct game *game);

#endif
