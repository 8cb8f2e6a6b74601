;; Trains a Module on one context with data from another, from Clojure.
;; /// script
;; [tool.leakmatrix]
;; operation = "training batch"
;; complaint = "E"
;; applies-to = ["mxnet-clojure"]
;; ///
(ns module-crop-clojure
  (:require [org.apache.clojure-mxnet.context :as context]
            [org.apache.clojure-mxnet.io :as mx-io]
            [org.apache.clojure-mxnet.module :as module]
            [org.apache.clojure-mxnet.ndarray :as ndarray]
            [org.apache.clojure-mxnet.symbol :as sym]))

(defn setup [_context]
  (let [layer (sym/fully-connected "layer" {:data (sym/variable "data") :num-hidden 8})
        ;; A loss needs no gradient from outside, whose slices would leak arrays of their own.
        loss (sym/make-loss "loss" {:data layer})
        ;; The batch is on cpu(0). A module on another context crops it into a new array, and copies that.
        model (module/module loss ["data"] nil [(context/cpu 1)])]
    (module/bind model {:data-shapes [{:name "data" :shape [16 64] :layout "NT"}]})
    (module/init-params model)
    (module/init-optimizer model)
    {:model model
     :batch (mx-io/data-batch {:data [(ndarray/ones [16 64])] :label nil :index nil :pad 0})}))

(defn step [{:keys [model batch]}]
  (module/forward model batch)
  (module/backward model)
  (module/update model))
