# The programs and pipelines on Debian, run as user 65532. The default command is endpipe-targets.
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends \
        build-essential pkg-config libc-ares-dev libnetfilter-conntrack-dev libseccomp-dev libcjson-dev libcurl4-openssl-dev libevent-dev \
        libnghttp2-dev libssl-dev libxxhash-dev libyaml-dev uthash-dev zlib1g-dev
WORKDIR /src
COPY . .
RUN make -j"$(nproc)" deb

FROM debian:12-slim
COPY --from=build /src/build/*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates /tmp/*.deb \
    && rm -rf /tmp/*.deb /var/lib/apt/lists/*
USER 65532:65532
CMD ["endpipe-targets"]
