// For tests of what an error says.
#pragma once

#include <string>
#include <string_view>

#include <gtest/gtest.h>

inline testing::AssertionResult contains(const std::string& text, std::string_view part) {
  if (text.find(part) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "\"" << part << "\" is not in: " << text;
}

template <class Error, class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

#define EXPECT_ERROR(Error, statement, part)                                                       \
  EXPECT_TRUE(contains(error_of<Error>([&] { statement; }), part))
