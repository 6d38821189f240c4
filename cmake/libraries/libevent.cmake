# libevent's core and its HTTP code as one library, without TLS. Every target has 64-bit pointers.
set(have
    STDINT_H INTTYPES_H STDDEF_H STDARG_H STDLIB_H STRING_H ERRNO_H FCNTL_H SYS_TYPES_H SYS_STAT_H SYS_TIME_H UNISTD_H
    UINT8_T UINT16_T UINT32_T UINT64_T UINTPTR_T __func__ SIGNAL STRTOLL STRTOK_R GETTIMEOFDAY GETADDRINFO GETNAMEINFO
    GETSERVBYNAME GETPROTOBYNUMBER STRUCT_ADDRINFO STRUCT_IN6_ADDR STRUCT_SOCKADDR_IN6 STRUCT_SOCKADDR_STORAGE
    STRUCT_SOCKADDR_STORAGE_SS_FAMILY STRUCT_LINGER)
set(EVENT__SIZEOF_LONG 8)
if(WIN32)
  set(EVENT__SIZEOF_LONG 4)
  set(backends win32select.c buffer_iocp.c bufferevent_async.c event_iocp.c evthread_win32.c)
else()
  set(backends poll.c)
  list(APPEND have
       ARPA_INET_H IFADDRS_H NETDB_H NETINET_IN_H NETINET_TCP_H POLL_H SYS_IOCTL_H SYS_MMAN_H SYS_PARAM_H SYS_RESOURCE_H
       SYS_SELECT_H SYS_SOCKET_H SYS_UIO_H SYS_UN_H CLOCK_GETTIME FCNTL GETEGID GETEUID GETIFADDRS INET_NTOP INET_PTON
       MMAP NANOSLEEP PIPE POLL SA_FAMILY_T SETFD SIGACTION STRSEP STRUCT_SOCKADDR_UN TIMERADD TIMERCLEAR TIMERCMP
       TIMERISSET)
endif()
if(APPLE)
  list(APPEND backends kqueue.c)
  list(APPEND have ARC4RANDOM ARC4RANDOM_BUF ISSETUGID KQUEUE WORKING_KQUEUE SYS_EVENT_H STRLCPY
                   STRUCT_SOCKADDR_IN_SIN_LEN STRUCT_SOCKADDR_IN6_SIN6_LEN)
elseif(UNIX)
  list(APPEND backends epoll.c)
  list(APPEND have ACCEPT4 EPOLL EPOLL_CREATE1 EPOLL_CTL SYS_EPOLL_H EVENTFD SYS_EVENTFD_H GETRANDOM SYS_RANDOM_H PIPE2)
endif()

foreach(feature ${have})
  set(EVENT__HAVE_${feature} 1)
endforeach()
foreach(setting SIZEOF_SHORT=2 SIZEOF_INT=4 SIZEOF_LONG_LONG=8 SIZEOF_SIZE_T=8 SIZEOF_SSIZE_T=8 SIZEOF_VOID_P=8
                SIZEOF_OFF_T=${EVENT__SIZEOF_LONG} SIZEOF_SOCKLEN_T=4 HAVE_DECL_CTL_KERN=0 HAVE_DECL_KERN_ARND=0
                DISABLE_DEBUG_MODE=1 inline=inline size_t=size_t ssize_t=ssize_t socklen_t=socklen_t)
  string(REPLACE "=" ";" setting EVENT__${setting})
  set(${setting})
endforeach()
set(EVENT_VERSION 2.1)
set(EVENT_NUMERIC_VERSION 0x02010000)
configure_file(${FROM}/libevent/event-config.h.cmake ${MADE}/event2/event-config.h)
configure_file(${FROM}/libevent/evconfig-private.h.cmake ${MADE}/evconfig-private.h)

add_vendored(event libevent include
             buffer.c bufferevent.c bufferevent_filter.c bufferevent_pair.c bufferevent_ratelim.c bufferevent_sock.c
             evdns.c event.c evmap.c evthread.c evutil.c evutil_rand.c evutil_time.c http.c listener.c log.c signal.c
             strlcpy.c ${backends})
target_include_directories(event PRIVATE ${FROM}/libevent/compat)
if(WIN32)
  target_include_directories(event PRIVATE ${FROM}/libevent/WIN32-Code)
  target_link_libraries(event PUBLIC ws2_32 iphlpapi shell32 advapi32)
endif()
