# One image for every function. From the top of the repository: docker build -f knative/Dockerfile -t meshwright .
FROM node:20-bookworm-slim AS build
WORKDIR /src
COPY package.json package-lock.json tsconfig.json ./
COPY cli cli
COPY functions functions
COPY shared shared
# This installs the Bun of package-lock.json.
RUN npm ci --no-audit --no-fund
# Bun does not transpile a bundle that was made for it, which shortens every start.
RUN rm -rf dist && npm run bundle -- --target bun

# Bun needs glibc and nothing else. It brings its own root certificates.
FROM debian:bookworm-slim
WORKDIR /app
COPY --from=build /src/node_modules/bun/bin/bun.exe bin/bun
# It tells the server where the CUE evaluator is, and lets a user's module import "meshwright".
COPY --from=build /src/package.json package.json
COPY --from=build /src/dist dist
# The root is read-only, so there is nowhere to keep a cache.
ENV BUN_RUNTIME_TRANSPILER_CACHE_PATH=0
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/app/bin/bun", "--no-install", "--no-env-file", "/app/dist/cli/main.js"]
CMD ["serve"]
