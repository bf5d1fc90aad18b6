# The programs and pipelines, with only what they need to run, as user 65532. The default command is
# endpipe-targets. Any architecture is cross-compiled on the builder's own, with no emulator.
ARG BASE=docker.io/library/debian:13-slim

FROM --platform=$BUILDPLATFORM $BASE AS build
ARG TARGETARCH
WORKDIR /src
COPY scripts/setup scripts/packages scripts/
RUN DEB_ARCH=$TARGETARCH scripts/setup install
COPY . .
RUN make -s -j"$(nproc)" deb DEB_ARCH=$TARGETARCH && packaging/rootfs build/*.deb /rootfs

# "--target deb --output DIRECTORY" gives the Debian package alone.
FROM scratch AS deb
COPY --from=build /src/build/*.deb /

FROM scratch
COPY --from=build /rootfs /
ENV PATH=/usr/bin:/bin
USER 65532:65532
CMD ["endpipe-targets"]
