/* Applies the effect to float32 mono samples at 16 kHz, a block at a time, as an audio callback
   would. It needs no library but libc. Train first, with the command in overdrive.net.

     nnc overdrive.net --weights overdrive.safetensors --stream time --max time=64 -o overdrive.o
     cc -I. play.c overdrive.o -o play
     sox clean.wav -r 16000 -c 1 -t f32 - | ./play | sox -r 16000 -c 1 -t f32 - driven.wav */
#include "overdrive.h"

#include <stdio.h>

int main(void) {
  static float state[OVERDRIVE_STATE_BYTES / sizeof(float)];
  static char workspace[OVERDRIVE_WORKSPACE_BYTES];
  float clean[OVERDRIVE_TIME_MAX];
  float driven[OVERDRIVE_TIME_MAX];
  struct overdrive_sizes block;
  /* The last block may be shorter. */
  while ((block.time = fread(clean, sizeof(float), OVERDRIVE_TIME_MAX, stdin)) > 0) {
    if (overdrive_infer(overdrive_weights, state, 1, &block, clean, driven, workspace,
                        sizeof workspace, NULL) != NNC_OK) {
      fprintf(stderr, "play: the call failed; was the object compiled for this CPU?\n");
      return 1;
    }
    if (fwrite(driven, sizeof(float), block.time, stdout) != block.time || fflush(stdout) != 0) {
      perror("play");
      return 1;
    }
  }
  return 0;
}
