# One image for every function. From the top of the repository: docker build -f knative/Dockerfile -t meshwright .

# The Bun of package-lock.json, for the image's processor. It is only unpacked, so no stage needs emulation.
FROM --platform=$BUILDPLATFORM node:20-bookworm-slim AS runtime
WORKDIR /src
COPY package.json package-lock.json ./
ARG TARGETARCH
RUN case $TARGETARCH in amd64) cpu=x64 ;; *) cpu=$TARGETARCH ;; esac && \
  npm ci --no-audit --no-fund --ignore-scripts --cpu=$cpu --libc=glibc && \
  cp node_modules/@oven/bun-linux-*64/bin/bun bun && rm -rf node_modules

FROM --platform=$BUILDPLATFORM node:20-bookworm-slim AS build
WORKDIR /src
COPY package.json package-lock.json tsconfig.json ./
# The package's own scripts would need the sources, and every edit would then install everything again.
RUN npm ci --no-audit --no-fund --ignore-scripts && npm rebuild bun
COPY cli cli
COPY functions functions
COPY shared shared
COPY --from=runtime /src/bun bun
# Bytecode is the same for every processor.
RUN npm run compile -- --compile-executable-path=./bun

# Bun needs glibc and nothing else. It brings its own root certificates.
FROM debian:bookworm-slim
WORKDIR /app
COPY --from=build /src/dist/bin bin
# The root is read-only, so there is nowhere to keep a cache.
ENV BUN_RUNTIME_TRANSPILER_CACHE_PATH=0
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/app/bin/meshwright"]
CMD ["serve"]
