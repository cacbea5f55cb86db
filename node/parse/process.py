"""What a worker process and its pool both know."""

OUT_OF_MEMORY = 12  # a worker's exit status
# Building and freeing a tree is cheaper without glibc's fast bins, and if its memory is kept for the next page.
MALLOC = ":".join(
    f"glibc.malloc.{tunable}"
    for tunable in ("mxfast=0", "tcache_count=1000", "trim_threshold=33554432", "mmap_threshold=4194304", "hugetlb=1")
)
