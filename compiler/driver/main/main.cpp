#include "driver/dispatch.h"

int main(int argc, char** argv) {
  return nnc::runCommandLine({argv + 1, argv + argc});
}
