#include "core/process.hpp"

#include <semaphore.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <thread>

namespace voxmill::os {
namespace {

std::atomic<int> caught = 0;
// Unlike the standard library's, this kind of semaphore may be posted in a handler.
sem_t alarm_bell;

void note(int number) {
  const int saved = errno;
  int none = 0;
  if (caught.compare_exchange_strong(none, number)) ::sem_post(&alarm_bell);
  errno = saved;
}

void handle(int number, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  ::sigaction(number, &action, nullptr);
}

bool is_ignored(int number) {
  struct sigaction action {};
  return ::sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

void catch_signals(std::chrono::milliseconds patience, void (*last_words)()) {
  ::sem_init(&alarm_bell, 0, 0);
  std::thread([=] {
    while (::sem_wait(&alarm_bell) != 0) continue;
    std::this_thread::sleep_for(patience);
    last_words();
    die_if_signalled();
  }).detach();
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (!is_ignored(number)) handle(number, note);
  }
  handle(SIGPIPE, note);
  handle(SIGXFSZ, SIG_IGN);
}

int caught_signal() { return caught; }

void die_if_signalled() {
  const int number = caught;
  if (number == 0) return;
  handle(number, SIG_DFL);
  std::raise(number);
  // The first process of a container is immune to its own signals.
  std::_Exit(128 + number);
}

std::optional<int> terminal_width(std::FILE* stream) {
  const int descriptor = ::fileno(stream);
  winsize size{};
  if (::ioctl(descriptor, TIOCGWINSZ, &size) != 0) return std::nullopt;
  const pid_t foreground = ::tcgetpgrp(descriptor);
  if (foreground > 0 && foreground != ::getpgrp()) return std::nullopt;
  return size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace voxmill::os
