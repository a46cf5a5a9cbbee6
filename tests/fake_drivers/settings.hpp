#pragma once

#include <cstdlib>
#include <sstream>
#include <vector>

/// The numbers, separated by spaces, in an environment variable.
inline std::vector<int> settings(const char* name) {
  const char* value = std::getenv(name);
  std::istringstream text(value != nullptr ? value : "");
  std::vector<int> numbers;
  for (int number = 0; text >> number;) numbers.push_back(number);
  return numbers;
}

/// The first of them, or 0.
inline int setting(const char* name) {
  const std::vector<int> numbers = settings(name);
  return numbers.empty() ? 0 : numbers.front();
}

/// Stores a result, and returns the status of success.
template <class T>
int answer(T* result, const T& value) {
  *result = value;
  return 0;
}
