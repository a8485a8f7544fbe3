import { defineConfig } from "vite";

export default defineConfig({
  // The console may be mounted under any path.
  base: "./",
  logLevel: "warn",
  build: {
    outDir: "../../../dist/console/ui",
    emptyOutDir: true,
    cssTarget: ["chrome123", "firefox120", "safari17.5"],
    assetsInlineLimit: 0,
    modulePreload: false,
    reportCompressedSize: false,
    license: { fileName: "licenses.md" },
  },
});
