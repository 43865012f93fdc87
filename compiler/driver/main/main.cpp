#include "driver/process.h"

int main(int argc, char** argv) {
  return nnc::runProcess({argv + 1, argv + argc});
}
