/* Says how close in meaning some sentences are to the first. It needs no library but libc.

     hf download Xenova/all-MiniLM-L6-v2 onnx/model.onnx vocab.txt --local-dir .
     nnc embed.net --max length=256 -o embed.o
     cc -I. similar.c embed.o -o similar
     ./similar vocab.txt "A man is eating." "Someone has a meal." "The market fell."

   The tokenizer is BERT's for ASCII text. It does not strip accents. */
#include "embed.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PIECES = 1 << 15, MAX_PIECE_BYTES = 128 };

static char pieces[MAX_PIECES][MAX_PIECE_BYTES];
static int64_t pieceCount;

struct Sentence {
  int64_t tokens[EMBED_LENGTH_MAX];
  size_t length;
};

static void require(int holds, const char* subject, const char* complaint) {
  if (!holds) {
    fprintf(stderr, "similar: %s %s\n", subject, complaint);
    exit(1);
  }
}

static void readVocabulary(const char* path) {
  FILE* file = fopen(path, "r");
  require(file != NULL, path, "cannot be read");
  while (pieceCount < MAX_PIECES && fscanf(file, "%127s", pieces[pieceCount]) == 1)
    ++pieceCount;
  fclose(file);
}

/* The token of `prefix` and then `size` bytes of `text` in lower case, or -1. */
static int64_t tokenOf(const char* prefix, const char* text, size_t size) {
  char piece[MAX_PIECE_BYTES];
  if (snprintf(piece, sizeof piece, "%s%.*s", prefix, (int)size, text) >= MAX_PIECE_BYTES)
    return -1;
  for (char* letter = piece + strlen(prefix); *letter; ++letter)
    *letter = (char)tolower((unsigned char)*letter);
  for (int64_t token = 0; token < pieceCount; ++token)
    if (strcmp(pieces[token], piece) == 0)
      return token;
  return -1;
}

static void append(struct Sentence* sentence, int64_t token) {
  require(sentence->length < EMBED_LENGTH_MAX, "a sentence", "is too long");
  sentence->tokens[sentence->length++] = token;
}

static void appendMark(struct Sentence* sentence, const char* mark) {
  int64_t token = tokenOf(mark, "", 0);
  require(token >= 0, mark, "is not in the vocabulary");
  append(sentence, token);
}

/* Takes the longest piece that the vocabulary has, again and again. */
static void appendWord(struct Sentence* sentence, const char* word, size_t size) {
  size_t before = sentence->length;
  for (size_t start = 0, end = size; start < size;) {
    int64_t token = tokenOf(start > 0 ? "##" : "", word + start, end - start);
    if (token >= 0) {
      append(sentence, token);
      start = end;
      end = size;
    } else if (--end == start) {
      sentence->length = before;
      appendMark(sentence, "[UNK]");
      return;
    }
  }
}

static int isInWord(unsigned char letter) {
  return letter != 0 && !isspace(letter) && !ispunct(letter);
}

static struct Sentence tokenize(const char* text) {
  struct Sentence sentence = {.length = 0};
  appendMark(&sentence, "[CLS]");
  for (size_t size; *text; text += size) {
    size = 1;
    while (isInWord(text[0]) && isInWord(text[size]))
      ++size;
    if (!isspace((unsigned char)*text))
      appendWord(&sentence, text, size);
  }
  appendMark(&sentence, "[SEP]");
  return sentence;
}

static void embed(const char* text, float vector[EMBED_OUTPUT_SIZE]) {
  static float workspace[EMBED_WORKSPACE_BYTES / sizeof(float) + 1];
  struct Sentence sentence = tokenize(text);
  struct embed_sizes sizes = {.length = sentence.length};
  int status = embed_infer(embed_weights, 1, &sizes, sentence.tokens, vector, workspace,
                           sizeof workspace, NULL);
  require(status != NNC_ERROR_INDEX, "the vocabulary", "has more pieces than the model");
  require(status == NNC_OK, "embed_infer", "failed; was the object compiled for this CPU?");
}

int main(int argc, char** argv) {
  if (argc < 4) {
    fprintf(stderr, "usage: similar VOCABULARY SENTENCE SENTENCE...\n");
    return 2;
  }
  readVocabulary(argv[1]);
  float first[EMBED_OUTPUT_SIZE];
  embed(argv[2], first);
  for (int argument = 3; argument < argc; ++argument) {
    float other[EMBED_OUTPUT_SIZE];
    embed(argv[argument], other);
    double cosine = 0;
    for (int i = 0; i < EMBED_OUTPUT_SIZE; ++i)
      cosine += first[i] * other[i];
    printf("%7.4f  %s\n", cosine, argv[argument]);
  }
  return 0;
}
