/* A library whose time goes to a private function with a C++ name. */
#include <time.h>

static void turn(void) __asm__("_ZN7Spinner4turnEi");

static void turn(void)
{
    for (volatile int i = 0; i < 1000000; i++)
        continue;
}

void spin(void);

void spin(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        turn();
}
