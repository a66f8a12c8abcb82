// Preloaded into a node, to give it a wall clock and a loopback address of its own.
//
// SHIM_CLOCK_FILE   holds a native int64: the seconds to add to CLOCK_REALTIME. It may change.
// SHIM_SOURCE       is the IPv4 address that the node's connections come from.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int (*real_clock_gettime)(clockid_t, struct timespec*);
static const volatile int64_t* shift_seconds;
static uintptr_t program_start, program_end;
static struct in_addr source;

static int NoteProgram(struct dl_phdr_info* info, size_t size, void* unused) {
  program_start = info->dlpi_addr;
  for (int i = 0; i < info->dlpi_phnum; ++i) {
    const uintptr_t end = program_start + info->dlpi_phdr[i].p_vaddr + info->dlpi_phdr[i].p_memsz;
    if (end > program_end) program_end = end;
  }
  return 1;  // The program comes first.
}

__attribute__((constructor)) static void Start(void) {
  const int file = open(getenv("SHIM_CLOCK_FILE"), O_RDONLY);
  shift_seconds = mmap(NULL, sizeof *shift_seconds, PROT_READ, MAP_SHARED, file, 0);
  if (shift_seconds == MAP_FAILED || !inet_aton(getenv("SHIM_SOURCE"), &source)) abort();
  close(file);
  dl_iterate_phdr(NoteProgram, NULL);
}

// Shared libraries get the true time. They pass deadlines to the kernel, whose clock is not
// shifted, so their timed waits would be wrong in a way that no real clock causes.
int clock_gettime(clockid_t clock, struct timespec* time) {
  // Other libraries' constructors may call before Start().
  if (real_clock_gettime == NULL) real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
  const int result = real_clock_gettime(clock, time);
  const uintptr_t caller = (uintptr_t)__builtin_return_address(0);
  if (clock == CLOCK_REALTIME && caller >= program_start && caller < program_end) {
    time->tv_sec += *shift_seconds;
  }
  return result;
}

int connect(int socket, const struct sockaddr* to, socklen_t size) {
  const struct sockaddr_in6* to6 = (const struct sockaddr_in6*)to;
  int failed = 0;
  if (to->sa_family == AF_INET) {
    const struct sockaddr_in from = {.sin_family = AF_INET, .sin_addr = source};
    failed = bind(socket, (const struct sockaddr*)&from, sizeof from);
  } else if (to->sa_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&to6->sin6_addr)) {
    struct sockaddr_in6 from = {.sin6_family = AF_INET6, .sin6_addr = to6->sin6_addr};
    from.sin6_addr.s6_addr32[3] = source.s_addr;
    failed = bind(socket, (const struct sockaddr*)&from, sizeof from);
  }
  return failed ? -1 : (int)syscall(SYS_connect, socket, to, size);
}
