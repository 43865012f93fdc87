/* Prints when someone speaks, by Silero VAD. It reads 16-bit mono samples at 16 kHz as they come,
   and needs no library but libc.

     pip install --no-deps --target package silero-vad
     nnc package/silero_vad/data/silero_vad.onnx --set sr=16000 --state state=stateN \
       --shape input=batch,576 -o silero_vad.o
     cc -I. detect.c silero_vad.o -o detect
     sox recording.wav -r 16000 -c 1 -t s16 - | ./detect */
#include "silero_vad.h"

#include <stdio.h>
#include <string.h>

enum {
  RATE = 16000,
  /* The model takes this many new samples, after the last few that it has seen. */
  HOP = 512,
  OVERLAP = SILERO_VAD_INPUT_SIZE - HOP,
  /* A shorter pause does not end the speech. */
  PAUSE_SAMPLES = RATE / 4,
};

/* Speech starts above one probability, and lasts while it stays above a lower one. */
static const float START = 0.5f;
static const float HOLD = 0.35f;

static void report(long long start, long long end) {
  printf("speech from %.2f s to %.2f s\n", (double)start / RATE, (double)end / RATE);
  fflush(stdout);
}

int main(void) {
  static float state[SILERO_VAD_STATE_BYTES / sizeof(float)];
  static char workspace[SILERO_VAD_WORKSPACE_BYTES];
  float window[SILERO_VAD_INPUT_SIZE] = {0};
  int16_t samples[HOP];
  int isSpeaking = 0;
  long long start = 0;
  long long end = 0;
  for (long long now = HOP; fread(samples, sizeof samples, 1, stdin) == 1; now += HOP) {
    memcpy(window, window + HOP, OVERLAP * sizeof(float));
    for (int i = 0; i < HOP; ++i)
      window[OVERLAP + i] = samples[i] / 32768.0f;
    float probability;
    if (silero_vad_infer(silero_vad_weights, state, 1, window, &probability, workspace,
                         sizeof workspace, NULL) != NNC_OK) {
      fprintf(stderr, "detect: the call failed; was the object compiled for this CPU?\n");
      return 1;
    }
    if (probability >= (isSpeaking ? HOLD : START)) {
      start = isSpeaking ? start : now - HOP;
      end = now;
      isSpeaking = 1;
    } else if (isSpeaking && now - end >= PAUSE_SAMPLES) {
      report(start, end);
      isSpeaking = 0;
    }
  }
  if (isSpeaking)
    report(start, end);
  return 0;
}
