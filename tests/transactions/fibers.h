#pragma once

#include <functional>
#include <list>
#include <semaphore>
#include <thread>
#include <utility>

#include "absl/log/check.h"

namespace ebbkv {

// Threads that take turns with their owner, in a fixed order, so that code which waits can be part
// of a seeded simulation.
class Fibers {
 public:
  ~Fibers() { CHECK(fibers_.empty()) << "some have yet to end"; }

  bool empty() const { return fibers_.empty(); }

  // It begins in the next Step().
  void Start(std::function<void()> work) {
    Fiber& fiber = fibers_.emplace_back();
    fiber.thread = std::jthread([this, &fiber, work = std::move(work)] {
      fiber.turn.acquire();
      work();
      fiber.ended = true;
      owners_turn_.release();
    });
  }

  // For a fiber: lets the others run until `condition` holds.
  void Await(std::function<bool()> condition) {
    Fiber& self = *running_;
    self.can_run = std::move(condition);
    owners_turn_.release();
    self.turn.acquire();
  }

  // Gives each fiber that can run one turn.
  void Step() {
    for (Fiber& fiber : fibers_) {
      if (!fiber.can_run()) continue;
      running_ = &fiber;
      fiber.turn.release();
      owners_turn_.acquire();
    }
    std::erase_if(fibers_, [](const Fiber& fiber) { return fiber.ended; });
  }

 private:
  struct Fiber {
    std::binary_semaphore turn{0};
    std::function<bool()> can_run = [] { return true; };
    bool ended = false;
    std::jthread thread;
  };

  std::binary_semaphore owners_turn_{0};
  std::list<Fiber> fibers_;
  Fiber* running_ = nullptr;
};

}  // namespace ebbkv
