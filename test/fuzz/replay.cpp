// Stands in for libFuzzer in an ordinary build: runs a target once on each file that is named.

#include "target.h"

#include <fstream>
#include <iostream>
#include <span>
#include <sstream>

int main(int argc, char** argv) {
  for (const char* path : std::span(argv + 1, argv + argc)) {
    const std::ifstream file(path, std::ios::binary);
    if (!file) {
      std::cerr << "cannot read " << path << '\n';
      return 1;
    }
    std::ostringstream bytes;
    bytes << file.rdbuf();
    std::cout << path << ": " << std::flush;
    std::cout << (nnc::fuzz::accepts(bytes.view()) ? "accepted" : "refused") << '\n';
  }
}
