/* A little of Winsock, without the thousands of names that come with its header. */
#pragma once

#define AF_INET 2
#define AF_INET6 23
#define INET6_ADDRSTRLEN 65
#define ntohs __builtin_bswap16
#define ntohl __builtin_bswap32

struct in_addr {
    uint8_t bytes[4];
};

struct in6_addr {
    uint8_t bytes[16];
};

const char *inet_ntop(int family, const void *address, char *text, size_t size);
