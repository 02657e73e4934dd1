/* Fortran copies a variable without telling its type, so copies of a plan cache can outlive the plan. A ticket tells
 * them: it is valid from when it is taken until it is returned, and a copy may safely ask at any later time. */

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

/* Counters are used again but never freed, since old tickets may still point to them. */
typedef struct counter {
  int64_t returns;
  struct counter* next_idle;
} counter;

/* As `ticket` in plan_cache.f90. */
typedef struct {
  counter* issuer;
  int64_t number;
} ticket;

static pthread_mutex_t idle_mutex = PTHREAD_MUTEX_INITIALIZER;
static counter* first_idle;

/* Without memory, the ticket is never valid. */
void sheaf_fortran_take_ticket(ticket* taken) {
  pthread_mutex_lock(&idle_mutex);
  counter* issuer = first_idle;
  if (issuer != NULL) first_idle = issuer->next_idle;
  pthread_mutex_unlock(&idle_mutex);
  taken->issuer = issuer != NULL ? issuer : calloc(1, sizeof(counter));
  taken->number = taken->issuer != NULL ? taken->issuer->returns : 0;
}

int32_t sheaf_fortran_ticket_is_valid(const ticket* held) {
  return held->issuer != NULL && __atomic_load_n(&held->issuer->returns, __ATOMIC_RELAXED) == held->number;
}

void sheaf_fortran_return_ticket(const ticket* held) {
  __atomic_store_n(&held->issuer->returns, held->number + 1, __ATOMIC_RELAXED);
  pthread_mutex_lock(&idle_mutex);
  held->issuer->next_idle = first_idle;
  first_idle = held->issuer;
  pthread_mutex_unlock(&idle_mutex);
}
